"""What the experiments on linear diffusion models share."""
