"""What Tiepoint raises. A message names the thing, the cause and, where there is one, the mend."""


class Error(Exception):
    """The base of all that follow."""


class InputError(Error, ValueError):
    """An argument, or the content of a file, cannot be used."""


class FileError(Error, OSError):
    """A file or folder cannot be read or written."""


class DeviceError(Error, RuntimeError):
    """The GPU is missing, out of memory or has failed."""


class ReconstructionError(Error, RuntimeError):
    """The input is valid, but no model can be built from it."""
