cdef extern from *:
    const bint PROCESSOR_FITS  # a macro from setup.py
