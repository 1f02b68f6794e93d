/** Turns a key or value into bytes. It never sees null, which is sent as it is. */
export interface Serializer<Data> {
  /** A string is sent as UTF-8. */
  readonly serialize: (data: Data, topic: string) => Uint8Array | string;
}

/** Turns bytes into a key or value. It never sees null, which is handed on as it is. */
export interface Deserializer<Data> {
  readonly deserialize: (bytes: Buffer, topic: string) => Data;
}

const string: Serializer<string> & Deserializer<string> = {
  serialize(data) {
    if (typeof data !== 'string') throw new TypeError(`expected a string, not ${typeof data}`);
    return data;
  },
  deserialize: (data) => data.toString(),
};

const bytes: Serializer<Uint8Array> & Deserializer<Buffer> = {
  serialize(data) {
    if (typeof data === 'string') throw new TypeError('expected bytes, not a string');
    return data;
  },
  deserialize: (data) => data,
};

/** `Data` is taken on trust: to check what arrives, write a deserializer that parses with your schema. */
function json<Data = unknown>(): Serializer<Data> & Deserializer<Data> {
  return {
    serialize(data) {
      const text = JSON.stringify(data) as string | undefined;
      if (text === undefined) throw new TypeError(`JSON has no ${typeof data}`);
      return text;
    },
    deserialize: (data) => JSON.parse(data.toString()) as Data,
  };
}

/** Each serves as a serializer and as a deserializer. */
export const serializers = { string, bytes, json } as const;
