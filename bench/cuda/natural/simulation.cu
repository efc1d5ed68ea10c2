#include "natural.cuh"

extern "C" __global__ void react(const float *__restrict__ temperature, float factor, float barrier, float dt,
                                 float *__restrict__ amount, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float rate = factor * expf(-barrier / temperature[i]);
  amount[i] /= 1.0f + rate * dt;
}

extern "C" __global__ void verlet(const float *__restrict__ current, const float *__restrict__ force,
                                  const float *__restrict__ mass, float dt, float *__restrict__ other, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    other[i] = 2.0f * current[i] - other[i] + force[i] / mass[i] * dt * dt;
}

extern "C" __global__ void jacobi3d(const float *__restrict__ u, const float *__restrict__ source, int nx, int ny,
                                    int nz, float *__restrict__ out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nx * ny * nz)
    return;
  int x = i % nx, y = i / nx % ny, z = i / (nx * ny);
  if (x == 0 || y == 0 || z == 0 || x == nx - 1 || y == ny - 1 || z == nz - 1) {
    out[i] = u[i];
    return;
  }
  int plane = nx * ny;
  out[i] = (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] + u[i - plane] + u[i + plane] - source[i]) / 6.0f;
}

extern "C" __global__ void deposit_charge(const float2 *__restrict__ positions, const float *__restrict__ charges,
                                          int width, int height, float *__restrict__ mesh, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float2 p = positions[i];
  int left = (int)p.x, top = (int)p.y;
  int right = (left + 1) % width, bottom = (top + 1) % height;
  float fx = p.x - left, fy = p.y - top;
  float charge = charges[i];
  atomicAdd(&mesh[top * width + left], charge * (1.0f - fx) * (1.0f - fy));
  atomicAdd(&mesh[top * width + right], charge * fx * (1.0f - fy));
  atomicAdd(&mesh[bottom * width + left], charge * (1.0f - fx) * fy);
  atomicAdd(&mesh[bottom * width + right], charge * fx * fy);
}

extern "C" __global__ void lennard_jones(const float3 *__restrict__ positions, const int *__restrict__ neighbours,
                                         int count, float cutoff, float dt, float3 *__restrict__ velocities, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float3 here = positions[i], force = {0.0f, 0.0f, 0.0f};
  for (int place = 0; place < count; place++) {
    float3 there = positions[neighbours[place * n + i]];
    float dx = here.x - there.x, dy = here.y - there.y, dz = here.z - there.z;
    float r2 = dx * dx + dy * dy + dz * dz;
    if (r2 > 0.0f && r2 < cutoff * cutoff) {
      float inverse2 = 1.0f / r2;
      float inverse6 = inverse2 * inverse2 * inverse2;
      float strength = 24.0f * inverse2 * inverse6 * (2.0f * inverse6 - 1.0f);
      force.x += strength * dx;
      force.y += strength * dy;
      force.z += strength * dz;
    }
  }
  velocities[i].x += force.x * dt;
  velocities[i].y += force.y * dt;
  velocities[i].z += force.z * dt;
}
