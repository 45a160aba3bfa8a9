"""What every layer shares: errors, kernels, files and results."""
