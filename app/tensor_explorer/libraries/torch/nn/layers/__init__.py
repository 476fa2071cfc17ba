"""The built-in layers of `torch.nn`. `layer.py` shows how one is declared."""
