// Products of packed genotypes on a GPU. The codes are laid out as on the host, by chunk of
// samples and then by variant; vectors are in sample order, with zeros in the padding.
// Every sum has a fixed order, so a result is the same on every run.
//
// With low and high the two bits of a code, a centred value is
//     low + 2 high + (mean - 3) (low and high) - mean,
// so each product is three sums, of the terms that a bit selects.

constexpr int WARP = 32;
constexpr int PER_WORD = 16;
constexpr unsigned LOW_BITS = 0x55555555u;

struct Matrix {
    const unsigned *codes;
    const double *means, *inverse_scales;
    long long n_samples, n_variants, words_per_chunk;

    __device__ const unsigned *row(long long chunk, long long variant) const {
        return codes + (chunk * n_variants + variant) * words_per_chunk;
    }
};

// The bits of each code, and in the low bit of `missing` whether both are set.
struct Planes {
    unsigned codes, missing;

    __device__ explicit Planes(unsigned word) : codes(word), missing(word & word >> 1 & LOW_BITS) {}
    __device__ bool is_low(int k) const { return codes & 1u << 2 * k; }
    __device__ bool is_high(int k) const { return codes & 2u << 2 * k; }
    __device__ bool is_missing(int k) const { return missing & 1u << 2 * k; }
};

// A block of threads takes one chunk. Each thread keeps 64 values of the vector in registers,
// and each warp leaves its share of each product in a row of `shares`.
template <typename Real>
__global__ void __launch_bounds__(128) dot_chunks(
    Matrix X, long long start, long long width, const Real *vector, Real *shares
) {
    constexpr int WORDS = 4;
    const bool inside = WORDS * threadIdx.x < X.words_per_chunk;
    const int word = inside ? WORDS * threadIdx.x : 0;
    vector += (blockIdx.y * X.words_per_chunk + word) * PER_WORD;
    shares += (blockIdx.y * blockDim.x + threadIdx.x) / WARP * width;

    struct alignas(16) Values { Real of[WORDS * PER_WORD]; };
    const Values own = *reinterpret_cast<const Values *>(vector);
    const Real *values = own.of;
    Real total = 0;
#pragma unroll
    for (int i = 0; i < WORDS * PER_WORD; i++) total += values[i];

    const int last = width - 1, step = gridDim.x, stride = X.words_per_chunk / WORDS;
    const uint4 *rows = reinterpret_cast<const uint4 *>(X.row(blockIdx.y, start) + word);
    uint4 next = rows[blockIdx.x * stride];
    for (int j = blockIdx.x; j <= last; j += step) {
        const unsigned words[WORDS] = {next.x, next.y, next.z, next.w};
        next = rows[min(j + step, last) * stride];  // On its way while this row is summed.
        const Real mean = X.means[start + j];
        Real low = 0, high = 0, missing = 0;
#pragma unroll
        for (int w = 0; w < WORDS; w++) {
            const Planes planes(words[w]);
#pragma unroll
            for (int k = 0; k < PER_WORD; k++) {
                if (planes.is_low(k)) low += values[PER_WORD * w + k];
                if (planes.is_high(k)) high += values[PER_WORD * w + k];
            }
#pragma unroll
            for (int k = 0; k < PER_WORD; k++)
                if (planes.is_missing(k)) missing += values[PER_WORD * w + k];
        }
        Real sum = inside ? low + 2 * high + (mean - 3) * missing - mean * total : 0;
        for (int gap = WARP / 2; gap; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
        if (threadIdx.x % WARP == 0) shares[j] = sum;
    }
}

// Add up the rows of `shares`, in blocks of 32 x 32 threads.
template <typename Real>
__global__ void gather_shares(
    Matrix X, long long start, long long width, const Real *shares, long long n_rows, Real *out
) {
    __shared__ Real parts[WARP][WARP];
    const int j = blockIdx.x * WARP + threadIdx.x;
    Real sum = 0;
    for (int row = threadIdx.y; j < width && row < n_rows; row += WARP) sum += shares[row * width + j];
    parts[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y || j >= width) return;
    for (int y = 1; y < WARP; y++) sum += parts[y][threadIdx.x];
    out[j] = sum * X.inverse_scales[start + j];
}

// Add weighted columns to `target`. In a block of 32 x 8 threads, x picks a word of samples and
// y every eighth column.
template <typename Real>
__global__ void __launch_bounds__(256) add_columns(
    Matrix X, const long long *variants, const double *weights, long long count, Real *target
) {
    constexpr int TEAMS = 8;
    __shared__ Real parts[TEAMS][WARP][PER_WORD + 1];
    const long long word = min(blockIdx.x * WARP + threadIdx.x, unsigned(X.words_per_chunk - 1));
    Real sums[PER_WORD] = {}, offset = 0;
#pragma unroll 4
    for (int i = threadIdx.y; i < count; i += TEAMS) {
        const long long j = variants[i];
        const Planes planes(X.row(blockIdx.y, j)[word]);
        const Real weight = Real(weights[i]) * Real(X.inverse_scales[j]), mean = X.means[j];
        const Real twice = 2 * weight, if_missing = (mean - 3) * weight;
        offset -= mean * weight;
#pragma unroll
        for (int k = 0; k < PER_WORD; k++) {
            if (planes.is_low(k)) sums[k] += weight;
            if (planes.is_high(k)) sums[k] += twice;
        }
#pragma unroll
        for (int k = 0; k < PER_WORD; k++)
            if (planes.is_missing(k)) sums[k] += if_missing;
    }
#pragma unroll
    for (int k = 0; k < PER_WORD; k++) parts[threadIdx.y][threadIdx.x][k] = sums[k] + offset;
    __syncthreads();

    const long long length = X.words_per_chunk * PER_WORD;
    for (int i = threadIdx.y * WARP + threadIdx.x; i < WARP * PER_WORD; i += TEAMS * WARP) {
        const long long place = blockIdx.x * WARP * PER_WORD + i, sample = blockIdx.y * length + place;
        Real sum = 0;
        for (int team = 0; team < TEAMS; team++) sum += parts[team][i / PER_WORD][i % PER_WORD];
        if (place < length && sample < X.n_samples) target[sample] += sum;
    }
}

// Some chunks of a run of columns as rows of floats, less the whole number nearest their mean.
// Products of whole numbers add up exactly, where those of centred values would gather a bias.
__global__ void expand_columns(Matrix X, long long start, long long first_chunk, float *out) {
    const long long j = start + blockIdx.x, chunk = first_chunk + blockIdx.y;
    const int length = X.words_per_chunk * PER_WORD;
    const unsigned *row = X.row(chunk, j);
    const float centre = rint(X.means[j]), if_missing = X.means[j] - centre;
    out += (1ll * blockIdx.x * gridDim.y + blockIdx.y) * length;
    for (int i = threadIdx.x; i < length; i += blockDim.x) {
        const unsigned code = row[i / PER_WORD] >> 2 * (i % PER_WORD) & 3;
        out[i] = chunk * length + i >= X.n_samples ? 0 : code == 3 ? if_missing : code - centre;
    }
}
