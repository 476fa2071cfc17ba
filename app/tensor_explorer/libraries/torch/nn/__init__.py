"""`torch.nn`. Importing it loads no layer: the first use of a name does.

To write a layer, put it in a file of this folder, and list the file in `FILES`:

    class Scale(Module):
        def __init__(self, size: int, device: Any = None, dtype: Any = None) -> None:
            super().__init__()
            self.size = size
            self.weight = empty_parameter((size,), device, dtype)
            self.reset_parameters()

        def reset_parameters(self) -> None:
            init.ones_(self.weight)

        def forward(self, input: Tensor) -> Tensor:
            return call("scale", input, self.weight)

        def extra_repr(self) -> str:
            return f"size={self.size}"

- A class whose name PyTorch has appears in `nn` by itself. Its constructor makes no steps.
- `@operation(on=["functional"])` puts a function in `F`, and "torch" puts it in `torch`. These
  files must add no methods to Tensor, since what a run adds to a class is undone after it.
- A call of a layer is one step. `call(name, ...)` runs `F.name`, with its checks, as that step.
  A `forward` that takes several operations is marked `@single_step(name)` instead.
- The functions of `init` draw values only when they are read, so a large model costs nothing.
- A lazy layer derives from `lazy.LazyModuleMixin`.
"""

from ..machinery.operations import FUNCTIONAL
from ..machinery.packages import Package, subpackage
from ..machinery.real_names import LAYER_FILES

# They are loaded in this order, until the name is found.
FILES = [
    "nn.functions.activations",
    "nn.functions.losses",
    "nn.functions.class_losses",
    "nn.parameter",
    "nn.module",
    "nn.layers.function_layers",
    "nn.containers",
    "nn.layers.linear",
    "nn.layers.convolution",
    "nn.layers.pooling",
    "nn.layers.norms",
    "nn.layers.batch_norms",
    "nn.layers.dropout",
    "nn.layers.resizing",
    "nn.layers.padding",
    "nn.functions.attention",
    "nn.layers.attention",
    "nn.layers.transformer",
    "nn.layers.transformer_stacks",
    "nn.layers.recurrent",
    "nn.layers.recurrent_cells",
]

NN = Package("torch.nn", FILES)
F = NN._members["functional"] = Package("torch.nn.functional", FILES, FUNCTIONAL)
INIT = subpackage(NN, "init", ["nn.init"])
PARAMETER = subpackage(NN, "parameter", ["nn.parameter"])
MODULES = subpackage(NN, "modules", FILES)
for _file in LAYER_FILES:
    subpackage(MODULES, _file, FILES)
MODULE_UTILS = subpackage(MODULES, "utils", ["nn.utils"])
UTILS = subpackage(NN, "utils", ["nn.utils"])
RNN_UTILS = subpackage(UTILS, "rnn", ["nn.utils"])
EINOPS_LAYERS = Package("einops.layers.torch", ["nn.layers.einops_layers"])
