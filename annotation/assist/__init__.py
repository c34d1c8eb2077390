"""Help with drawing that uses every band: the wand, superpixels and click-to-segment."""
