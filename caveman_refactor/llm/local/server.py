"""Serve one GGUF file until standard input closes, which it does however the parent ends."""

import json
import os
import sys

import xllamacpp

_CONTEXT_TOKENS = 8192
_CACHE_MEGABYTES = 512  # of earlier prompts, so that a retry finds its start there after a request for tests


def main() -> None:
    order = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = order["weights"]
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [order["key"]]
    params.n_ctx, params.n_parallel, params.cache_ram_mib = _CONTEXT_TOKENS, 1, _CACHE_MEGABYTES
    params.fit_params = len(xllamacpp.get_device_info()) > 1  # a trial load, which matters only beside a GPU
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = 1
    # A rewrite mostly repeats the prompt, so runs of it make good guesses at what comes next.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 3, 7
    server = xllamacpp.Server(params)
    sys.stdout.write(f"{server.listening_address}\n")
    sys.stdout.flush()
    sys.stdin.read()
    os._exit(0)  # the server's own shutdown would wait for a reply in progress


if __name__ == "__main__":
    main()
