"""The cost of each reader and output, and of opening a long clip, relative to a plain run."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import av
import cv2
import numpy as np

import srcore
from bursts import KINDS, print_header, print_row, save, shoot
from srcore import pipeline
from srcore.io.project.files import Project, open_project, save_project
from srcore.io.source import Source
from srcore.io.video import probe_video, video_frame_at
from srcore.jobs import finish
from srcore.reports.outputs import OUTPUTS, Run


def seconds(task) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def read_all(*paths: Path, **choices) -> list[np.ndarray]:
    burst = srcore.load(*paths, **choices)
    return [burst.read(k).pixels for k in range(len(burst))]


def hour_of_video(folder: Path) -> Path:
    """One second of 1080p, repeated without encoding it again."""
    (second,) = save([np.full((1080, 1920, 3), 8 * k, np.uint8) for k in range(25)], folder / "second", "mp4")
    with av.open(str(folder / "hour.mp4"), "w") as hour, av.open(str(second)) as source:
        stream = hour.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe, p.time_base) for p in source.demux(video=0) if p.size]
        for repeat in range(3600):
            for data, shown, decoded, is_key, unit in packets:
                packet, offset = av.Packet(data), round(repeat / unit)
                packet.stream, packet.time_base, packet.is_keyframe = stream, unit, is_key
                packet.pts, packet.dts = shown + offset, decoded + offset
                hour.mux(packet)
    return folder / "hour.mp4"


def costs(folder: Path, shape: tuple[int, int]) -> dict[str, float]:
    paths, _ = shoot("astronaut", KINDS["handheld"], folder / "jpg", 0, shape)
    burst, settings, frames = srcore.load(*paths), srcore.Settings(zoom=2), read_all(*paths)
    result = srcore.super_resolve(burst, settings, uncertainty=True)
    tasks = {"Local motion on": lambda: srcore.super_resolve(burst, replace(settings, flow="on"))}
    tasks["Error map, afterwards"] = lambda: finish(pipeline.with_uncertainty(burst, result))
    tasks["Mean of 100×100 pixels"] = lambda: srcore.region_mean(burst, result, srcore.Box(50, 50, 100, 100))
    inputs = {kind: save(frames, folder / kind, kind) for kind in ("png", "tif", "mp4")} | {"jpg": paths}
    inputs["csv"] = [folder / f"{k}.csv" for k in range(len(frames))]
    for path, frame in zip(inputs["csv"], frames, strict=True):
        np.savetxt(path, cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) / 7, "%.2f", ",")
    tasks |= {f"Read {kind.upper()}": lambda files=files: read_all(*files) for kind, files in inputs.items()}
    for name, suffix in (("output", "tif"), ("output", "png"), ("aligned", "tif"), ("html", "html")):
        path, output = folder / f"{name}.{suffix}", OUTPUTS[name]
        tasks[f"{output.title} as {suffix.upper()}"] = lambda p=path, o=output: o.write(p, Run(burst, result))
    finish(save_project(folder / "a.srgui", Project(Source(tuple(paths)), settings, result.registration), burst))
    tasks["Open a project"] = lambda: finish(open_project(folder / "a.srgui"))
    run = seconds(lambda: srcore.super_resolve(burst, settings))
    return {name: seconds(task) / run for name, task in tasks.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (costs(Path(scratch, str(shape[0])), shape) for shape in ((264, 384), (1440, 1920)))
        print_header("Time over a plain run's", "12 × 192×132", "12 × 960×720")
        for name in small:
            print_row(name, f"{small[name]:.2f}", f"{large[name]:.2f}")
        hour = hour_of_video(Path(scratch))
        peek = seconds(lambda: video_frame_at(hour, probe_video(hour).frames - 30))
        print(f"\nProbing an hour of 1080p and showing a frame near its end: {peek:.2f} s")
