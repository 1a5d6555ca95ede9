// Products of packed genotypes on a GPU. The codes are laid out as on the host, by chunk of
// samples and then by variant; vectors are in sample order, with zeros in the padding.
// Every sum has a fixed order, so a result is the same on every run.

constexpr int WARP = 32;
constexpr int PER_WORD = 16;
constexpr unsigned MISSING = 3;

struct Matrix {
    const unsigned *codes;
    const double *means, *inverse_scales;
    long long n_samples, n_variants, words_per_chunk;

    __device__ const unsigned *row(long long chunk, long long variant) const {
        return codes + (chunk * n_variants + variant) * words_per_chunk;
    }
};

// `sum` plus a word's four bytes times the four 16-bit integers in `pairs`.
__device__ int multiply_bytes(unsigned bytes, int2 pairs, int sum) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pairs.x), "r"(bytes));
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pairs.y), "r"(bytes));
    return sum;
}

// The leading 16 bits of the 64 values that one thread multiplies, kept in its registers.
template <typename Real>
struct Digit {
    static constexpr int WORDS = 4;
    struct alignas(16) Values { Real of[WORDS * PER_WORD]; };

    int2 fields[WORDS][4];  // The values that go with one field of each of a word's bytes.
    int total;
    Real unit;

    // Leaves in `values` what the digit does not hold.
    __device__ void take_from(Values &values) {
        Real largest = 1e-30;
#pragma unroll
        for (Real value : values.of) largest = max(largest, abs(value));
        const Real factor = 32767 / largest;
        unit = largest / 32767, total = 0;
#pragma unroll
        for (int i = 0; i < 4 * WORDS; i++) {
            int rounded[4];
#pragma unroll
            for (int byte = 0; byte < 4; byte++) {
                Real &value = values.of[i / 4 * PER_WORD + 4 * byte + i % 4];
                total += rounded[byte] = rint(value * factor);
                value -= rounded[byte] * unit;
            }
            fields[i / 4][i % 4].x = __byte_perm(rounded[0], rounded[1], 0x5410);
            fields[i / 4][i % 4].y = __byte_perm(rounded[2], rounded[3], 0x5410);
        }
    }

    // Its product with centred calls. Fields are masked where they lie, and shifted once summed.
    __device__ Real times(uint4 calls, Real mean) const {
        const unsigned words[WORDS] = {calls.x, calls.y, calls.z, calls.w};
        int of_codes = 0, of_missing = 0;
#pragma unroll
        for (int field = 0; field < 4; field++) {
            const unsigned low = 0x01010101u << 2 * field;
            int codes = 0, missing = 0;
#pragma unroll
            for (int w = 0; w < WORDS; w++) {
                codes = multiply_bytes(words[w] & 3 * low, fields[w][field], codes);
                missing = multiply_bytes(words[w] & words[w] >> 1 & low, fields[w][field], missing);
            }
            of_codes += codes >> 2 * field, of_missing += missing >> 2 * field;
        }
        return unit * (of_codes - int(MISSING) * of_missing - mean * (total - of_missing));
    }
};

// A block of 128 threads takes one chunk, and each warp leaves its share of each product in a row
// of `shares`. A double gets three digits, and a float one.
template <typename Real>
__global__ void __launch_bounds__(128) dot_chunks(
    Matrix X, long long start, long long width, const Real *vector, Real *shares
) {
    constexpr int WORDS = Digit<Real>::WORDS;
    const bool inside = WORDS * threadIdx.x < X.words_per_chunk;
    const int word = inside ? WORDS * threadIdx.x : 0;
    const int last = width - 1, step = gridDim.x, stride = X.words_per_chunk / WORDS;
    const uint4 *rows = reinterpret_cast<const uint4 *>(X.row(blockIdx.y, start) + word);
    shares += (blockIdx.y * blockDim.x + threadIdx.x) / WARP * width;

    constexpr int AHEAD = 4;  // Rows on their way from memory.
    uint4 coming[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        coming[i] = rows[min(int(blockIdx.x) + i * step, last) * stride];

    vector += (blockIdx.y * X.words_per_chunk + word) * PER_WORD;
    auto values = *reinterpret_cast<const typename Digit<Real>::Values *>(vector);
    Digit<Real> digits[sizeof(Real) == sizeof(double) ? 3 : 1];
#pragma unroll
    for (auto &digit : digits) digit.take_from(values);

    for (int first = blockIdx.x; first <= last; first += AHEAD * step) {
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            const int j = min(first + i * step, last);
            Real sum = 0, mean = X.means[start + j];
#pragma unroll
            for (const auto &digit : digits) sum += digit.times(coming[i], mean);
            coming[i] = rows[min(j + AHEAD * step, last) * stride];
            sum = inside ? sum : 0;
            for (int gap = WARP / 2; gap; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
            if (threadIdx.x % WARP == 0 && first + i * step <= last) shares[j] = sum;
        }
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
    for (int row = threadIdx.y; j < width && row < n_rows; row += WARP)
        sum += shares[row * width + j];
    parts[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y || j >= width) return;
    for (int y = 1; y < WARP; y++) sum += parts[y][threadIdx.x];
    out[j] = sum * X.inverse_scales[start + j];
}

// Add weighted columns to `target`. In a block of 32 x 8 threads, x picks a word of samples and
// y some pairs of columns. A pair has 16 possible sums, which lanes hold and a shuffle looks up.
template <typename Real>
__global__ void __launch_bounds__(256) add_columns(
    Matrix X, const long long *variants, const double *weights, long long count, Real *target
) {
    constexpr int TEAMS = 8, THREADS = TEAMS * WARP;
    __shared__ const unsigned *rows[THREADS];
    __shared__ Real values[THREADS][4], parts[TEAMS][WARP][PER_WORD + 1];
    const int thread = threadIdx.y * WARP + threadIdx.x;
    const int word = min(blockIdx.x * WARP + threadIdx.x, unsigned(X.words_per_chunk - 1));
    Real sums[PER_WORD] = {};
    for (long long first = 0; first < count; first += THREADS) {
        const int n_own = min(count - first, 1ll * THREADS);
        const long long i = first + min(thread, n_own - 1), j = variants[i];
        const double weight = thread < n_own ? weights[i] * X.inverse_scales[j] : 0;
        __syncthreads();
        rows[thread] = X.row(blockIdx.y, j), values[thread][MISSING] = 0;
        for (int code = 0; code < MISSING; code++)
            values[thread][code] = (code - X.means[j]) * weight;
        __syncthreads();
#pragma unroll 4
        for (int own = 2 * threadIdx.y; own < n_own; own += 2 * TEAMS) {
            constexpr unsigned EVEN = 0x33333333u;
            const unsigned a = __ldg(rows[own] + word), b = __ldg(rows[own + 1] + word);
            const unsigned pairs[2] = {a & EVEN | b << 2 & ~EVEN, a >> 2 & EVEN | b & ~EVEN};
            const Real entry = values[own][threadIdx.x % 4] + values[own + 1][threadIdx.x / 4 % 4];
#pragma unroll
            for (int k = 0; k < PER_WORD; k++)
                sums[k] += __shfl_sync(~0u, entry, pairs[k % 2] >> k / 2 * 4, 16);
        }
    }
#pragma unroll
    for (int k = 0; k < PER_WORD; k++) parts[threadIdx.y][threadIdx.x][k] = sums[k];
    __syncthreads();

    const long long length = X.words_per_chunk * PER_WORD;
    for (int i = thread; i < WARP * PER_WORD; i += THREADS) {
        const long long place = blockIdx.x * WARP * PER_WORD + i;
        const long long sample = blockIdx.y * length + place;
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
        const float value = code == MISSING ? if_missing : code - centre;
        out[i] = chunk * length + i < X.n_samples ? value : 0;
    }
}
