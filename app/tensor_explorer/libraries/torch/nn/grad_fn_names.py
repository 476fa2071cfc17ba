"""The `grad_fn` names that PyTorch prints for the parts of layers. They are only ever printed."""

from ..machinery.grad_fn_names import NAMES

_CELL_STATES = {
    "RNN_TANH": ["TanhBackward0"],
    "RNN_RELU": ["ReluBackward0"],
    "GRU": ["AddBackward0"],
    "LSTM": ["MulBackward0", "AddBackward0"],
}

NAMES |= {
    "cell_state": lambda mode, place: _CELL_STATES[mode][place],
    "gru_state_like": "AddBackward0",
    "pad_sequence": "CopySlices",
    "rnn_batch_first": "TransposeBackward1",
    "rnn_output": lambda is_fused: "MkldnnRnnLayerBackward0" if is_fused else "StackBackward0",
}
