export {
  DamagedFileError,
  type FileFormat,
  readSealedFile,
  readWholeFile,
  writeSealedFile,
} from './sealed-file.ts';
