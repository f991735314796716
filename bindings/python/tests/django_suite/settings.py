SECRET_KEY = "only for tests"
INSTALLED_APPS = ["cache"]  # Django's tests/cache, which has models.
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
USE_TZ = False
