"""The measurements behind docs/claims.md. The scripts in simulations/directfit/ run them."""
