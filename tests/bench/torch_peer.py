"""The peer for a training step: the same nine nets, loss and optimiser in PyTorch, on one core.

Usage: python torch_peer.py TABLE.csv WIDTH DEPTH BATCH_SIZE
Prints JSON: the milliseconds a step of each way to run it, and PyTorch's version.
"""

import json
import sys
import time
from typing import Any, Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

STEPS = 120
REPEATS = 5


def mlp(inputs: int, outputs: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for _ in range(depth):
        layers += [nn.Linear(inputs, width), nn.ELU()]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, outputs))


def gaussian_loss(output: Tensor, target: Tensor) -> Tensor:
    mean, log_excess = output.chunk(2, dim=1)
    variance = 0.01 + log_excess.exp()
    return 0.5 * (variance.log() + (mean - target) ** 2 / variance).sum()


def draw(posterior: Tensor) -> tuple[Tensor, Tensor]:
    mean, log_variance = posterior.chunk(2, dim=1)
    deviation = (0.5 * log_variance).exp()
    divergence = 0.5 * (mean**2 + deviation**2 - 1 - log_variance).sum()
    return mean + deviation * torch.randn_like(mean), divergence


class Dlrce(nn.Module):
    def __init__(self, q: int, m: int, width: int, depth: int) -> None:
        super().__init__()
        sizes = [(q, 2), (m, 2), (m, 2), (1, 2 * q), (2, 2 * m), (2, 2 * m), (2, 1)]
        sizes += [(2 + m, 2)] * 2
        self.nets = nn.ModuleList(mlp(i, o, width, depth) for i, o in sizes)

    def forward(self, q: Tensor, m: Tensor, w: Tensor, y: Tensor) -> Tensor:
        """The batch is half untreated and then half treated, so that each outcome net sees only
        its own rows, as ours do, and the compiler still gets fixed shapes."""
        enc_z, enc_l, enc_f, dec_q, dec_m, pred_m, pred_w, out_0, out_1 = self.nets
        (z, kl_z), (el, kl_l), (f, kl_f) = draw(enc_z(q)), draw(enc_l(m)), draw(enc_f(m))
        lf = torch.cat([el, f], dim=1)
        loss = kl_z + kl_l + kl_f + gaussian_loss(dec_q(z), q)
        loss = loss + gaussian_loss(dec_m(lf), m) + gaussian_loss(pred_m(lf), m)
        logit = pred_w(torch.cat([z, el], dim=1))
        loss = loss + functional.binary_cross_entropy_with_logits(logit, w, reduction="sum")
        (x0, x1), (y0, y1) = torch.cat([z, f, m], dim=1).chunk(2), y.chunk(2)
        return (loss + gaussian_loss(out_0(x0), y0) + gaussian_loss(out_1(x1), y1)) / len(y)


def milliseconds_a_step(model: Dlrce, loss_of: Callable[..., Tensor], batches: list[Any]) -> float:
    parameters = list(model.parameters())
    optimiser = torch.optim.Adam(parameters, lr=0.003, fused=True)
    best = float("inf")
    for _ in range(1 + REPEATS):  # the first round warms up and compiles, so is never the best
        start = time.perf_counter()
        for batch in batches:
            optimiser.zero_grad()
            loss_of(*batch).backward()
            nn.utils.clip_grad_norm_(parameters, 10, foreach=True)
            optimiser.step()
        best = min(best, time.perf_counter() - start)
    return 1e3 * best / len(batches)


def main() -> None:
    width, depth, batch_size = map(int, sys.argv[2:5])
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    table: Any = np.genfromtxt(sys.argv[1], delimiter=",", names=True, dtype=np.float32)

    def standardised(letter: str) -> Tensor:
        names = [name for name in table.dtype.names if name[0] == letter]
        values = torch.tensor(np.column_stack([table[name] for name in names]))
        return (values - values.mean(0)) / values.std(0)

    w = torch.tensor(table["w"].copy())[:, None]
    columns = [standardised("q"), standardised("m"), w, standardised("y")]
    arms = [(w[:, 0] == arm).nonzero()[:, 0] for arm in (0, 1)]
    batches = []  # gathered beforehand, which spares the peer work that our step includes
    for _ in range(STEPS):
        rows = torch.cat([arm[torch.randint(len(arm), (batch_size // 2,))] for arm in arms])
        batches.append([column[rows] for column in columns])

    times = {}
    for mode in ("eager", "compiled"):
        model = Dlrce(columns[0].shape[1], columns[1].shape[1], width, depth)
        loss_of = torch.compile(model) if mode == "compiled" else model
        times[mode] = milliseconds_a_step(model, loss_of, batches)
    print(json.dumps({"version": torch.__version__, "milliseconds": times}))


if __name__ == "__main__":
    main()
