#!/usr/bin/env python
"""`python manage.py X` is `msod X`."""

from msod_site.cli import main

if __name__ == "__main__":
    main()
