"""Both papers reproduced: their experiments as sweeps, their figures, and a ledger of claims."""
