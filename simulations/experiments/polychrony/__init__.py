"""The experiments on polychronous groups and binding. See docs/polychrony.md."""
