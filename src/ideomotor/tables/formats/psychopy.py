"""PsychoPy writes values as Python prints them, so NumPy 2 leaves its types in the cells."""

import pyarrow as pa
import pyarrow.compute as pc


def without_types(text: pa.Array) -> pa.Array:
    """`[np.float64(0.1), np.str_('left'), np.True_]` as `[0.1, 'left', True]`."""
    if not pc.any(pc.match_substring(text, "np.")).as_py():
        return text
    text = pc.replace_substring_regex(text, r"\bnp\.(?:float\d+|u?int\d+|str_)\(([^()]*)\)", r"\1")
    return pc.replace_substring_regex(text, r"\bnp\.(True|False)_", r"\1")
