"""What every part uses: argument checks, atomic writing, size limits, threads, random streams."""
