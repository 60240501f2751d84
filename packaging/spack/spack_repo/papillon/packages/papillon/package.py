"""The recipe for Spack 1.0 and later."""

from pathlib import Path
from typing import List

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import LibraryList, depends_on, find_libraries, license
from spack.package import requires, variant, version


class Papillon(CMakePackage):
    """PAPI's interface implemented anew. It uses hardware counters where they exist, counts in
    software where they do not, and says where each number came from."""

    # The checkout that holds this recipe.
    git = Path(__file__).resolve().parents[6].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("engine", default=True, when="target=x86_64:",
            description="Count instructions and model caches in software")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("elfutils")
    depends_on("jansson")
    depends_on("libpfm4")
    depends_on("python@3.8:", type="run")

    @property
    def libs(self) -> LibraryList:
        return find_libraries(["libpapi", "libsde"], root=self.prefix, recursive=True)

    def cmake_args(self) -> List[str]:
        return [
            self.define("PAPILLON_ENGINE", self.spec.satisfies("+engine")),
            # A view holds libpfm4's own files, which a copy would clash with.
            self.define("PAPILLON_INSTALL_LIBPFM", False),
        ]
