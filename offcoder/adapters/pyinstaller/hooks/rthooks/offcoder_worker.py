"""Runs before a frozen program, which has no other Python to compile kernels with than itself."""

import sys

if sys.argv[1:] == ["--offcoder-compiler"]:
    from offcoder.kernels.compiler.serving import serve

    serve()
vars(sys)["offcoder_has_hook"] = True
