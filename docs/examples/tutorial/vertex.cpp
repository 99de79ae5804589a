#include <poplar/Vertex.hpp>

struct Blur : poplar::Vertex {
    poplar::Input<poplar::Vector<float>> x;
    poplar::Output<poplar::Vector<float>> y;

    void compute() {
        for (unsigned i = 0; i < y.size(); i++)
            y[i] = (x[i] + x[i + 1] + x[i + 2]) / 3;
    }
};
