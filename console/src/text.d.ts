// The bundler makes a string of each such file.
declare module "*.py" {
  const text: string;
  export default text;
}

declare module "*.csv" {
  const text: string;
  export default text;
}
