"""What each command does, from its first question to the stored change.

Importing this package fills the command table.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
