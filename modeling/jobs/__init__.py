"""What the worker runs. Only these modules, of the Django side, import torch."""
