"""The forest's query rate beside brute force by BLAS and, if it is installed, FAISS."""

from importlib.util import find_spec

import _checkout  # noqa: F401
from threadpoolctl import threadpool_limits

from simulations.experiments.directfit import digits
from simulations.experiments.directfit.neighbours import K, brute_force, least_effort, race
from simulations.harness import FIGURES, ON_DIGITS, Bench, run
from snn_ww.directfit import ProductManifoldForest


def main(bench: Bench, threads: int = 1, turns: int = 3) -> None:
    train, test = digits.draw(bench, 0, bench.size(60_000, 400), bench.size(10_000, 20))
    items, queries = train.codes, test.codes

    def forest():
        fitted = ProductManifoldForest(random_state=0, n_jobs=threads).fit(items)
        return lambda x: fitted.kneighbors(x, K)[1]

    def peer(kind, knob):
        import faiss

        faiss.omp_set_num_threads(threads)
        index = faiss.index_factory(items.shape[1], kind)
        index.train(items[:15_000])
        index.add(items)

        def search_with(setting):
            faiss.ParameterSpace().set_index_parameter(index, knob, setting)
            return lambda x: index.search(x, K)[1]

        return least_effort(search_with, queries[:1000], brute_force(items)(queries[:1000]), 0.955)

    builders = {"BLAS brute force": lambda: brute_force(items), "forest": forest}
    if find_spec("faiss"):
        builders["FAISS HNSW"] = lambda: peer("HNSW32", "efSearch")
        builders["FAISS IVF"] = lambda: peer(f"IVF{bench.size(256, 8)},Flat", "nprobe")
    else:
        print("FAISS is left out: pip install faiss-cpu")
    with threadpool_limits(threads):
        bench.write_table(race(builders, queries, turns))


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, out=FIGURES / "directfit")
