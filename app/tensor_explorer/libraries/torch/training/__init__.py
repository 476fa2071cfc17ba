"""`torch.optim`, `torch.utils.data`, `torch.save` and `torch.load`, each loaded on first use."""

from ..machinery.namespaces.packages import Package, subpackage

OPTIM = Package("torch.optim", ["training.optimizers"])
SCHEDULERS = subpackage(OPTIM, "lr_scheduler", ["training.schedulers"])
OPTIMIZER = subpackage(OPTIM, "optimizer", ["training.optimizer_base"])
UTILS = Package("torch.utils")
DATA = subpackage(UTILS, "data", ["training.datasets", "training.dataloader"])
for _name in ("dataset", "dataloader", "sampler"):
    DATA._members[_name] = Package(f"{DATA.__name__}.{_name}", DATA._files, DATA._members)
