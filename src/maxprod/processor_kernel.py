"""Importing this raises `ImportError` where the other kernels would crash or crawl."""

if __file__.endswith(".py"):
    raise ImportError("maxprod's kernels are not compiled: run `pip install -e .` in its source folder")
if not PROCESSOR_FITS:  # type: ignore[name-defined]  # noqa: F821
    raise ImportError(
        "this build of maxprod needs a processor with AVX2: "
        "reinstall it from its source folder with `MAXPROD_PORTABLE=1 pip install .`"
    )
