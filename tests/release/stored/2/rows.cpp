#include <poplar/Vertex.hpp>

using namespace poplar;

template <class T> class [[poplar::constraint("elem(**rows) != elem(*sums)")]] Sums : public MultiVertex {
  public:
    Input<VectorList<T, VectorListLayout::DELTANELEMENTS>> rows;
    Output<Vector<T, VectorLayout::ONE_PTR>> sums;
    T start;

    void compute(unsigned worker) {
        for (unsigned row = worker; row < rows.size(); row += numWorkers()) {
            T sum = start;
            for (unsigned at = 0; at < rows[row].size(); at++)
                sum += rows[row][at];
            sums[row] = sum;
        }
    }
};

template class Sums<float>;
