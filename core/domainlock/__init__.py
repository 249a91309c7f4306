"""Lock an image classifier to its authorized domain.

run = domainlock.lock(source="mnist-5k", unauthorized="printed-digits")
decisions = domainlock.load(run).check("some/images")
"""

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that `import domainlock` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
