// A Bayesian lasso. It declares no row_weight or row_offset, so it takes neither.
data {
  int N;
  int K;
  int P;
  matrix[N, K + P] X;
  array[N] int y;
}
parameters {
  real intercept;
  vector[K + P] coef;
  real<lower=0> spread;
}
model {
  intercept ~ normal(0, 5);
  spread ~ normal(0, 1);
  coef ~ double_exponential(0, spread);
  y ~ bernoulli_logit_glm(X, intercept, coef);
}
