"""PettingZoo's interfaces."""
