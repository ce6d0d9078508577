// Functions that a form may use and that Math lacks, each good to about 13 digits.
const SERIES_ENDS = 2;

function erf(x) {
  if (Math.abs(x) >= SERIES_ENDS) return 1 - erfc(x);
  let term = x, sum = x;
  for (let n = 1; n < 60; n++) sum += term *= 2 * x * x / (2 * n + 1);
  return 2 / Math.sqrt(Math.PI) * Math.exp(-x * x) * sum;
}

function erfc(x) {
  if (Math.abs(x) < SERIES_ENDS) return 1 - erf(x);
  if (x < 0) return 2 - erfc(-x);
  let fraction = x;  // Laplace's continued fraction
  for (let n = 100; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / Math.sqrt(Math.PI) / fraction;
}

// Of a positive number, by Stirling's series.
function gamma(x) {
  if (x < 20) return gamma(x + 1) / x;
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5) - 1 / (1680 * x ** 7);
  return Math.sqrt(2 * Math.PI / x) * Math.exp(x * Math.log(x) - x + series);
}
