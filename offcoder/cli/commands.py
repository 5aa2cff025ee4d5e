"""The commands by name. Each is imported when it is asked for."""

COMMANDS = {
    "compress": "compress:compress",
    "decompress": "decompress:decompress",
    "test": "decompress:test",
    "cat": "cat:cat",
    "grep": "grep:grep",
    "info": "info:info",
    "train": "train:train",
    "score": "score:score",
    "compare": "compare:compare",
    "explain": "explain:explain",
    "regret": "regret:regret",
    "bernoulli": "bernoulli:bernoulli",
    "bench": "bench:bench",
    "list": "listing:listing",
    "compile": "compile:compile_kernels",
}
