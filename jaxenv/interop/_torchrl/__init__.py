"""TorchRL's interface."""
