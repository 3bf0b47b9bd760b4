#!/usr/bin/env python3
"""Installs Weft, moves the installed tree, and uses it as another project would."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SKIP = 77
NO_VENDORS = ["-Dcuda=disabled", "-Dhip=disabled", "-Dsycl=disabled"]


def run(*command: str | Path, fails: bool = False, **variables: str) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if (result.returncode != 0) != fails:
        sys.exit(f"{result.stdout}\n{shlex.join(words)} ended with {result.returncode}")
    return result.stdout


def expect(text: str, output: str) -> None:
    assert text in " ".join(output.split()), f"{text!r} is not in:\n{output}"


def need(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        print(f"there is no {program}")
        sys.exit(SKIP)
    return path


def need_git_checkout() -> None:
    need("git")
    if not (SOURCE / ".git").exists():
        print("this is not a git checkout")
        sys.exit(SKIP)


@dataclass
class Site:
    """An empty folder outside the checkout, and what is known of the build under test."""

    folder: Path
    build: Path
    version: str
    compiler: list[str]
    mpiexec: str
    mpi: str
    vendors: dict[str, str]

    def consumer(self) -> Path:
        return Path(shutil.copytree(SOURCE / "tests/packaging/consumer", self.folder / "consumer"))

    def install(self, build: Path | None = None) -> tuple[Path, Path]:
        """Returns the prefix and its library folder, neither where the build expects them."""
        build = build or self.build
        stage = self.folder / "stage"
        run("meson", "install", "--no-rebuild", "-C", build, "--destdir", stage)
        listed = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
        options = {option["name"]: option["value"] for option in listed}
        prefix = (stage / options["prefix"].lstrip("/")).rename(self.folder / "moved")
        return prefix, prefix / options["libdir"]

    def run_ring(self, program: Path) -> None:
        output = run(self.mpiexec, "-n", "2", program, WEFT_THREADS="2", WEFT_BACKEND="emulated")
        expect("4 ranks in 2 processes, total 600", output)

    def run_alone(self, program: Path) -> None:
        expect(f"Weft {self.version}, or {self.version} sum 5050", run(program, "emulated"))
        expect("caught:", run(program, "abacus"))
        assert "libmpi" not in run("ldd", program)

    def use_pkg_config(self, libdir: Path) -> None:
        search_for_packages_in(libdir)
        consumer = self.consumer()
        for name, package in {"token_ring": "weft", "alone": "weft-runtime"}.items():
            expect(self.version, run("pkg-config", "--modversion", package))
            flags = shlex.split(run("pkg-config", "--cflags", "--libs", package))
            flags += shlex.split(os.environ.get("LDFLAGS", "")) + [f"-Wl,-rpath,{libdir}"]
            source = consumer / f"{name}.cpp"
            run(*self.compiler, "-std=c++20", source, "-o", consumer / name, *flags)
        self.run_ring(consumer / "token_ring")
        self.run_alone(consumer / "alone")

    def use_meson(self, consumer: Path, *options: str) -> Path:
        build = self.folder / "build"
        run("meson", "setup", build, consumer, *options)
        run("ninja", "-C", build)
        self.run_ring(build / "token_ring")
        self.run_alone(build / "alone")
        return build

    def cmake_command(self, *options: str) -> list[str | Path]:
        found_in = f"-DCMAKE_PREFIX_PATH={self.install()[0]}"
        return [need("cmake"), "-GNinja", self.consumer(), "-B", self.folder, found_in, *options]


def search_for_packages_in(libdir: Path) -> None:
    folders = [str(libdir / "pkgconfig"), os.environ.get("PKG_CONFIG_PATH", "")]
    os.environ["PKG_CONFIG_PATH"] = ":".join(filter(None, folders))


def with_pkg_config(site: Site) -> None:
    site.use_pkg_config(site.install()[1])


def with_meson(site: Site) -> None:
    search_for_packages_in(site.install()[1])
    site.use_meson(site.consumer())


def with_cmake(site: Site) -> None:
    run(*site.cmake_command(f"-DWANTED_VERSION={site.version}"))
    run("ninja", "-C", site.folder)
    site.run_ring(site.folder / "token_ring")


def with_cmake_and_no_mpi(site: Site) -> None:
    configure = site.cmake_command("-DRUNTIME_ONLY=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON")
    for wrong in ["0.0.1", "99.0"]:
        expect("requested version", run(*configure, f"-DWANTED_VERSION={wrong}", fails=True))
    run(*configure, "-DWANTED_VERSION=0.0.1...99.0")
    run("ninja", "-C", site.folder)
    site.run_alone(site.folder / "alone")


def with_cmake_and_nvcc(site: Site) -> None:
    run(*site.cmake_command("-DWITH_NVCC=ON", f"-DCMAKE_CUDA_COMPILER={site.vendors['cuda']}"))
    expect("Building CUDA object", run("ninja", "-C", site.folder))
    site.run_ring(site.folder / "token_ring")


def beside_thrust_and_cublas(site: Site) -> None:
    """Builds the example in the manual, and runs it if there is a GPU."""
    page = (SOURCE / "docs/cuda.md").read_text()
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    (site.folder / "ring.cu").write_text(blocks["cuda"])
    (site.folder / "CMakeLists.txt").write_text(blocks["cmake"])
    build = site.folder / "build"
    options = [f"-DCMAKE_PREFIX_PATH={site.install()[0]}", "-DCMAKE_CUDA_ARCHITECTURES=75"]
    options += [f"-DCMAKE_CUDA_COMPILER={site.vendors['cuda']}"]
    run(need("cmake"), "-GNinja", site.folder, "-B", build, *options)
    expect("Linking CUDA executable ring", run("ninja", "-C", build))
    if Path("/dev/nvidiactl").exists():
        output = run(site.mpiexec, "-n", "2", build / "ring", WEFT_THREADS="2", WEFT_BACKEND="cuda")
        expect("4 ranks, total 524288", output)


def compilers_behind_scripts(site: Site) -> None:
    """Scripts also list the machine's GPUs: two kinds, one of them twice."""
    scripts = site.folder / "bin"
    scripts.mkdir()
    commands = {Path(path).name: f'exec {shlex.quote(path)} "$@"' for path in site.vendors.values()}
    flags = []
    if "cuda" in site.vendors:
        commands["nvidia-smi"] = "printf '%s\\n' 9.0 8.0 9.0"
        flags += [f"-gencode=arch=compute_{n},code=[sm_{n},compute_{n}]" for n in (80, 90)]
    if "hip" in site.vendors:
        commands["rocm_agent_enumerator"] = "printf '%s\\n' gfx000 gfx908 gfx1030 gfx908"
        flags += ["--offload-arch=gfx908", "--offload-arch=gfx1030"]
    for name, command in commands.items():
        (scripts / name).write_text(f"#!/bin/sh\n{command}\n")
        (scripts / name).chmod(0o755)
    options = [f"-D{name}=enabled" for name in site.vendors] + [f"-Dmpi={site.mpi}"]
    options += ["-Dtests=false", "-Dbenchmarks=false"]
    path = f"{scripts}:{os.environ['PATH']}"
    output = run("meson", "setup", site.folder / "build", SOURCE, *options, PATH=path)
    for script in scripts.iterdir():
        expect(f"Program {script.name} found: YES ({script})", output)
    rules = (site.folder / "build/build.ninja").read_text()
    assert set(re.findall(r"-(?:gencode|-offload-arch|arch)=[^\s']+", rules)) == set(flags)


def as_a_subproject(site: Site) -> None:
    need_git_checkout()
    consumer = site.consumer()
    revision = run("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
    (consumer / "subprojects").mkdir()
    (consumer / "subprojects/weft.wrap").write_text(
        f"[wrap-git]\nurl = {SOURCE.as_uri()}\nrevision = {revision}\n"
        "[provide]\ndependency_names = weft, weft-runtime\n"
    )
    options = [option.replace("-D", "-Dweft:") for option in NO_VENDORS + [f"-Dmpi={site.mpi}"]]
    build = site.use_meson(consumer, "--force-fallback-for=weft", *options)
    targets = json.loads(run("meson", "introspect", "--targets", build))
    programs = {target["name"] for target in targets if target["type"] == "executable"}
    assert programs == {"token_ring", "alone"}, programs


def from_a_tarball(site: Site) -> None:
    need_git_checkout()
    options = NO_VENDORS + [f"-Dmpi={site.mpi}", "--buildtype=plain"]
    packer, build = site.folder / "packer", site.folder / "build"
    run("meson", "setup", packer, SOURCE, *options)
    run("meson", "dist", "-C", packer, "--no-tests", "--allow-dirty")
    shutil.unpack_archive(packer / f"meson-dist/weft-{site.version}.tar.xz", site.folder)
    # The first configuration finds any file that the tests or the benchmarks lack.
    run("meson", "setup", build, site.folder / f"weft-{site.version}", *options)
    run("meson", "configure", build, "-Dtests=false", "-Dbenchmarks=false")
    run("ninja", "-C", build)
    site.use_pkg_config(site.install(build)[1])


def programs_and_plugins(site: Site) -> None:
    prefix, libdir = site.install()
    scripts = {prefix / "bin" / name for name in ("plot-bench", "plot-trace")}
    for script in scripts:
        assert os.access(script, os.X_OK), f"{script.name} is not installed as a program"
        assert script.read_bytes() == (SOURCE / "tools" / script.name).read_bytes(), script

    for program in set((prefix / "bin").iterdir()) - scripts:
        loaded = re.findall(r"libweft\S* => (.*?)(?: \(|$)", run("ldd", program), re.MULTILINE)
        assert loaded and all(Path(p).resolve().parent == libdir for p in loaded), (program, loaded)

    output = run(site.mpiexec, "-n", "1", prefix / "bin/weft-info", WEFT_VERBOSE="1")
    built = {plugin.name for plugin in site.build.glob("runtime/backends/*/libweft-*.so")}
    assert built == {plugin.name for plugin in libdir.glob("weft/*.so")}
    for name in built:
        expect(f"loading {libdir}/weft/{name}", output)
    assert "cannot load" not in output, output


def exec_runs_a_plain_program(site: Site) -> None:
    prefix = site.install()[0]
    guest = site.build / "tests/mpi/loader/guest"
    command = [site.mpiexec, "-n", "2", str(prefix / "bin/weft-exec"), str(guest), "other-names"]
    expect("3 profiling name 4", run(*command, WEFT_THREADS="2", WEFT_BACKEND="emulated"))


def exported_symbols(site: Site) -> None:
    libdir = site.install()[1]

    def exports(library: Path) -> list[str]:
        lines = run("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
        return [line.split(maxsplit=2)[2] for line in lines]

    # Plug-ins and the message layer call the runtime through three headers that are not installed.
    headers = list((SOURCE / "include").rglob("*.hpp"))
    between_libraries = [h for h in (SOURCE / "runtime").rglob("*.hpp") if "WEFT_API" in h.read_text()]
    for name, declared_in in {"weft": headers, "weft-runtime": headers + between_libraries}.items():
        library = libdir / f"lib{name}.so"
        assert library.resolve().name == f"lib{name}.so.{site.version}"
        soname = re.search(r"SONAME\s+(\S+\.so\.\d\S*)", run("objdump", "-p", library))
        assert soname and (libdir / soname[1]).exists()

        words = {word for header in declared_in for word in re.findall(r"\w+", header.read_text())}
        symbols = exports(library)
        assert symbols
        for symbol in symbols:
            found = re.search(r"(?:^| )weft::((?:\w+::)*~?\w+)", symbol.split("(")[0])
            assert found and set(re.findall(r"\w+", found[1])) <= words, f"lib{name}: {symbol}"

    for plugin in libdir.glob("weft/*.so"):
        assert sorted(exports(plugin)) == ["weft_plugin_create", "weft_plugin_version"], plugin


def headers_alone(site: Site, compiler: str) -> None:
    prefix, libdir = site.install()
    search_for_packages_in(libdir)
    headers = sorted(prefix.glob("include/weft/*.hpp"))
    assert len(headers) == len(list(SOURCE.glob("include/weft/*.hpp")))
    probe = [need(compiler), "-E", "-x", "c++", "-include", "cereal/version.hpp", os.devnull]
    has_cereal = subprocess.run(probe, capture_output=True, check=False).returncode == 0
    for header in headers:
        if header.name == "cereal.hpp" and not has_cereal:
            continue
        package = "weft" if header.name == "mpi.hpp" else "weft-runtime"
        flags = shlex.split(run("pkg-config", "--cflags", package))
        source = site.folder / f"{header.stem}.cpp"
        source.write_text(f"#include <weft/{header.name}>\n")
        strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        run(need(compiler), "-std=c++20", "-fsyntax-only", *strict, *flags, source)


CASES: dict[str, Callable[[Site], None]] = {
    "with pkg-config": with_pkg_config,
    "with Meson": with_meson,
    "with CMake": with_cmake,
    "with CMake and no MPI": with_cmake_and_no_mpi,
    "with CMake and nvcc": with_cmake_and_nvcc,
    "beside Thrust and cuBLAS": beside_thrust_and_cublas,
    "compilers behind scripts": compilers_behind_scripts,
    "as a subproject": as_a_subproject,
    "from a tarball": from_a_tarball,
    "programs and plug-ins": programs_and_plugins,
    "weft-exec": exec_runs_a_plain_program,
    "exported symbols": exported_symbols,
    "headers alone with g++": lambda site: headers_alone(site, "g++"),
    "headers alone with clang": lambda site: headers_alone(site, "clang++"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--version", required=True)
    parser.add_argument("--mpiexec", required=True)
    parser.add_argument("--mpi", required=True, help="the build's option of that name")
    parser.add_argument("--compiler", nargs="+", required=True)
    parser.add_argument("--vendor", nargs=2, action="append", default=[], help="back end, compiler")
    options = vars(parser.parse_args())
    options["vendors"] = dict(options.pop("vendor"))
    case = CASES[options.pop("case")]

    # Meson points this at the build folder, which would hide a library that is not found.
    kept = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    kept = [folder for folder in kept if folder and not Path(folder).is_relative_to(options["build"])]
    os.environ["LD_LIBRARY_PATH"] = ":".join(kept)
    os.environ.pop("WEFT_PLUGIN_PATH", None)
    with tempfile.TemporaryDirectory() as folder:
        case(Site(Path(folder).resolve(), **options))


if __name__ == "__main__":
    main()
