// y += a * x, shared among the workers of a tile.
#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T> class Axpy : public MultiVertex {
  public:
    Input<Vector<T, VectorLayout::ONE_PTR, 8>> x;
    InOut<Vector<T, VectorLayout::SPAN, 8>> y;
    T a;

    void compute(unsigned worker) {
        for (unsigned i = worker; i < y.size(); i += numWorkers())
            y[i] += a * x[i];
    }
};

template class Axpy<float>;
