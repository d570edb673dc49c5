function formatBytes(bytes: number, step: number, units: string[]): string {
  const power = units.findLastIndex((_, index) => index === 0 || bytes >= step ** index);
  const value = bytes / step ** power;
  return `${value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 })} ${units[power]}`;
}

/** "64 GiB": memory is sold in powers of two. */
export function formatMemory(bytes: number): string {
  return formatBytes(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

/** "960 GB": disks are sold in powers of ten. */
export function formatDisk(bytes: number): string {
  return formatBytes(bytes, 1000, ["B", "kB", "MB", "GB", "TB", "PB"]);
}
