"""JAX, set up once. Import `jax` and `jnp` from here to get double precision and the cache."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import platformdirs

# Our programs are small and run one person per core, where XLA's own threads only get in the way.
os.environ.setdefault("PJRT_NPROC", "1")
# A loop over trials or frames runs several times faster as one kernel than step by step.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=16777216"
)

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
if jax.config.values["jax_compilation_cache_dir"] is None:
    jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("ideomotor"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)

__all__ = ["jax", "jnp", "padded", "padded_length", "padded_values"]


def padded_length(length: int) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24, ..., so that similar sizes compile once."""
    power = 1 << max(length - 1, 0).bit_length()
    return power * 3 // 4 if power >= 4 and length <= power * 3 // 4 else power


def padded(arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Each array with its last entry repeated until its first axis has a padded length."""
    return {
        name: np.asarray(array).take(np.arange(padded_length(len(array))), axis=0, mode="clip")
        for name, array in arrays.items()
    }


def padded_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters' values for a compiled program: floats, padded where there is one per trial."""
    per_trial = padded({name: value for name, value in values.items() if np.ndim(value)})
    return {name: np.float64(value) for name, value in values.items()} | per_trial
