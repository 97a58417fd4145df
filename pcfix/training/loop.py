"""The training loop that every recipe shares."""

import logging
import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pcfix.atomic import check_target
from pcfix.errors import InterruptError, PcfixError, UsageError
from pcfix.kernels.devices import choose_device, describe, is_out_of_memory
from pcfix.kernels.transfer import start_download
from pcfix.models.network import Network
from pcfix.models.weights import read_network, save_network
from pcfix.training.distributed import ProcessGroup, join_process_group
from pcfix.training.folder import RunFolder, State
from pcfix.training.optimiser import Optimiser
from pcfix.training.plan import new_settings, resumed_settings
from pcfix.training.recipe import Recipe, recipe_class
from pcfix.training.settings import Settings, check_values, read_settings, uses_dropped_settings, write_settings

log = logging.getLogger(__name__)
LOG_ROWS = 200


def train(
    run: str | os.PathLike[str],
    *,
    resume: bool = False,
    device: str = "auto",
    advance: Callable[[float], None] = lambda share: None,
    **given: Any,
) -> State:
    """Trains into the folder `run`. `given` are fields of Settings; `advance` hears of each further share done."""
    folder = RunFolder(Path(run))
    if "data" in given:
        given["data"] = [str(Path(path).resolve()) for path in given["data"]]
    check_values(given)
    check_target(folder.model)
    if resume and not folder.checkpoint.exists():  # a job that was killed before its first checkpoint starts again
        if not given.get("data"):
            raise UsageError(f"{run} holds no checkpoint to go on from")
        resume = False
    if not resume and (folder.checkpoint.exists() or folder.model.exists()):
        advice = "go on with --resume, or choose" if folder.checkpoint.exists() else "choose"
        raise UsageError(f"{run} already holds a model; {advice} another folder")
    chosen = choose_device(device)
    if resume:
        settings = resumed_settings(Settings(**read_settings(folder.settings)), given, folder.path)
    else:
        settings = new_settings(given, chosen)
    with join_process_group(chosen) as group, torch.random.fork_rng(devices=[]):
        trainer = Trainer(settings, folder, group, resume)
        try:
            if resume and group.is_main and uses_dropped_settings(folder.settings):
                trainer.measure_best_again()
            return trainer.run(advance)
        except KeyboardInterrupt:
            raise InterruptError(f"{run} (--resume goes on from step {trainer.saved_step:,})") from None
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise PcfixError(f"{group.device} is out of memory; try a --batch under {settings.batch}") from error


class Objective(nn.Module):
    """A recipe's losses as one forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, recipe: Recipe, network: Network) -> None:
        super().__init__()
        self.recipe, self.network = recipe, network

    def forward(self, batch: Any) -> dict[str, Tensor]:
        return self.recipe.losses(self.network, batch)


class Trainer:
    def __init__(self, settings: Settings, folder: RunFolder, group: ProcessGroup, resume: bool) -> None:
        self.folder, self.group = folder, group
        for_recipe = replace(settings, start=None) if resume else settings  # the checkpoint has the weights
        torch.manual_seed(settings.seed)
        self.recipe = recipe_class(settings.task, settings.arch)(for_recipe, group.device, group.rank)
        self.network = self.recipe.make_network().to(group.device).train()
        self.settings = replace(settings, network=self.network.settings)
        self.optimiser = Optimiser(self.network, settings.optimiser, settings.weight_decay)
        self.state = folder.load_checkpoint(self.network, self.optimiser) if resume else State()
        self.objective = group.data_parallel(Objective(self.recipe, self.network))
        self.saved_step, self.saved_at = self.state.step, self.state.seconds
        self.unread: tuple[list[str], Callable[[], Tensor]] | None = None  # the last step's losses, on their way
        self.recent: list[dict[str, float]] = []  # those of each step since the log's last row
        self.clocks = time.monotonic() - self.state.seconds, time.process_time() - self.state.cpu_seconds

    def run(self, advance: Callable[[float], None]) -> State:
        if self.group.is_main:
            self._begin()
        progress = self._progress()
        advance(progress)
        while progress < 1:
            rate = self.settings.learning_rate * self.recipe.schedule(self.state.step, progress)
            self.step(rate)
            before, progress = progress, self._progress()
            advance(progress - before)
            validating = int(progress * self.settings.validations) > int(before * self.settings.validations)
            saving = validating or self.state.seconds - self.saved_at >= self.settings.checkpoint_seconds
            if saving or int(progress * LOG_ROWS) > int(before * LOG_ROWS):
                self._read_losses()
                recent, self.recent = self.recent, []
                means = {name: sum(losses[name] for losses in recent) / len(recent) for name in recent[0]}
                if self.group.is_main:
                    self._record({"learning_rate": rate} | means, validating, saving)
        self.group.broadcast(0)  # nobody leaves before the files are written
        return self.state

    def step(self, rate: float) -> None:
        """Only queues work on a GPU. Its losses are read a step later, when the next batch is queued behind them."""
        rng = np.random.default_rng([self.settings.seed, self.group.rank, self.state.step])
        torch.manual_seed(int(rng.integers(1 << 62)))
        batch = self.recipe.draw(self.state.step, rng)
        self._read_losses()
        losses = self.objective(batch)
        losses["loss"].backward()
        losses["gradient"] = self.optimiser.clip()
        values = self.group.mean(torch.stack([value.detach().float() for value in losses.values()]))
        self.unread = list(losses), start_download(values)
        self.optimiser.step(rate)
        self.state.step += 1

    def _read_losses(self) -> None:
        """Raises if the last step spoilt the weights, so it must come before they are used or saved."""
        if not self.unread:
            return
        (names, download), self.unread = self.unread, None
        self.recent.append(named := dict(zip(names, download().tolist(), strict=True)))
        for name in "loss", "gradient":
            if not math.isfinite(named[name]):
                raise PcfixError(
                    f"the {name} became {'NaN' if math.isnan(named[name]) else 'infinite'} at step "
                    f"{self.state.step:,}; {self.folder.model} is the best model before that. "
                    f"Try a --learning-rate under {self.settings.learning_rate:g}"
                )

    def measure_best_again(self) -> None:
        """For a run whose held-out data has changed, so that later figures can be compared with the best one."""
        if self.folder.model.exists():
            self.state.best = self._validate(read_network(self.folder.model).to(self.group.device))
            self.folder.save_checkpoint(self.network, self.optimiser, self.state)

    def _begin(self) -> None:
        write_settings(self.folder.settings, self.settings)
        count = sum(parameter.numel() for parameter in self.optimiser.parameters)
        where = describe(self.group.device) + (
            f" in each of {self.group.world_size} processes" if self.group.world_size > 1 else ""
        )
        log.info("training %s (%s parameters) on %s", self.settings.arch, f"{count:,}", where)
        if self.state.log:
            log.info("going on from step %s", f"{self.state.step:,}")
        else:  # a checkpoint first, so that there is never a model without one
            self.folder.save_checkpoint(self.network, self.optimiser, self.state)
            self._record({}, validating=True, saving=True)

    def _progress(self) -> float:
        """From 0 to 1, by whichever bound is nearer. One clock decides for all processes."""
        self.state.seconds = self.group.broadcast(time.monotonic() - self.clocks[0])
        self.state.cpu_seconds = time.process_time() - self.clocks[1]
        by_time = self.state.seconds / 60 / (self.settings.minutes or math.inf) if self.state.step else 0
        return min(1.0, max(self.state.step / (self.settings.steps or math.inf), by_time))

    def _record(self, row: dict[str, float], validating: bool, saving: bool) -> None:
        state = self.state
        state.log.append({"step": state.step, "seconds": state.seconds, "cpu_seconds": state.cpu_seconds} | row)
        if validating:
            state.log[-1]["validation"] = figure = self._validate(self.network)
            if best := math.isfinite(figure) and (state.best is None or figure < state.best):
                state.best, state.best_step = figure, state.step
                save_network(self.network, self.folder.model)
            loss, mark = f"loss {row['loss']:.4g}, " if row else "", " (best)" if best else ""
            news = f"{loss}held-out {self.recipe.figure} {figure:.4g}{mark}"
            log.info("step %s, %.1f min: %s", f"{state.step:,}", state.seconds / 60, news)
        if saving:
            self.folder.save_checkpoint(self.network, self.optimiser, state)
            self.folder.write_log(state.log, self.recipe.figure)
            self.saved_step, self.saved_at = state.step, state.seconds

    @torch.no_grad()
    def _validate(self, network: Network) -> float:
        torch.manual_seed(0)
        figure = self.recipe.validate(network.eval())
        network.train()
        return figure
