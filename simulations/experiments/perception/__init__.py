"""The experiments on perception that Li proposes, on trained models. See docs/perception.md."""
