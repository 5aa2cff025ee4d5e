"""Asking LLVM what a target can do. A CPU's name implies features that no list spells out."""

import llvmlite.binding as llvm

from offcoder.kernels.target import Target

# LLVM inlines a function only into one that has all its features.
PROBE = """
define internal void @needs(ptr %place) #1 {{
  store volatile i8 0, ptr %place
  ret void
}}
define void @has(ptr %place) #0 {{
  call void @needs(ptr %place)
  ret void
}}
attributes #0 = {{ "target-cpu"="{cpu}" "target-features"="{features}" }}
attributes #1 = {{ "target-cpu"="{cpu}" "target-features"="{more}" }}
"""


def architecture(target: Target) -> str:
    return target.triple.partition("-")[0].replace("arm64", "aarch64")


def has_feature(target: Target, feature: str) -> bool:
    if f"-{feature}" in target.features.split(","):
        return False
    llvm.initialize_native_target()
    more = ",".join(filter(None, [target.features, f"+{feature}"]))
    module = llvm.parse_assembly(PROBE.format(cpu=target.cpu, features=target.features, more=more))
    module.triple = target.triple
    machine = llvm.Target.from_triple(target.triple).create_target_machine(target.cpu)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    return "@needs" not in str(module)
