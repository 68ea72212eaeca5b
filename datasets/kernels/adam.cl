// A step of the Adam optimiser, with its settings in a struct: seven streams, and two powers that every
// work-item computes alike.
typedef struct {
    float rate, beta1, beta2, epsilon;
    int step;
} Settings;

kernel void adam(global float *weights, global float *means, global float *squares,
                 global const float *gradients, Settings settings, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    float gradient = gradients[i];
    float mean = means[i] = mix(gradient, means[i], settings.beta1);
    float square = squares[i] = mix(gradient * gradient, squares[i], settings.beta2);
    mean /= 1 - pown(settings.beta1, settings.step);
    square /= 1 - pown(settings.beta2, settings.step);
    weights[i] -= settings.rate * mean / (sqrt(square) + settings.epsilon);
}
