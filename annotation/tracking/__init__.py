"""Eye tracking in the site: importing fixations, seeing them, and ground truth from them."""
