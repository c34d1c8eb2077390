from msod_site.home import home

HOME = home()
SECRET_KEY = "x"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(HOME / "msod.sqlite3")}}
