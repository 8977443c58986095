"""The sweep command. Hydra is imported here and nowhere else."""
