"""`offcoder compile`"""

import click

from offcoder.cli import console, options


@click.command("compile")
@click.option("--all", "everything", is_flag=True, help="Also every estimator in every model.")
@click.option("--lm", is_flag=True, help="Also levels 10 and 11, whose networks this downloads.")
@options.common
def compile_kernels(everything: bool, lm: bool) -> None:
    """Fill the cache of compiled kernels, as when building an image or setting up a cluster.

    It covers the levels, and what each command does by default.
    """
    from offcoder.cli.warm_up import rehearsals
    from offcoder.kernels import cache
    from offcoder.system.parallel import Pipeline
    from offcoder.system.resources import usable_cores

    folder = cache.writable_folder()
    if not folder:
        raise click.ClickException("no cache folder can be written; NUMBA_CACHE_DIR names another")
    jobs = rehearsals(everything, lm)
    with console.progress_bar("compiling", len(jobs)):
        # More threads than cores, since several may be waiting for the same kernel.
        for _ in Pipeline[None](4 * min(usable_cores(), 8)).run(jobs):
            pass
    console.say(f"the kernels are in {folder}")
