from django.contrib.auth.models import AbstractUser


class User(AbstractUser):
    """A person. A superuser is a site admin, who creates datasets and administers them all."""
