"""The sizes of the FCN's layers. They need no torch, so the site can count a run's cost."""

VGG_BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))
"""Each block's channels, and its number of 3×3 convolutions."""
FCN_HEADS = {"published": (4096, 7, 1), "thin": (1024, 3, 2)}
"""The channels of fc6 and fc7, and fc6's kernel and dilation."""
DOMAIN_CHANNELS = (2, 64, 128, 256, 512)
