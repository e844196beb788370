// A fake of pulumi-resource-azure-native, for the resource types that the sandbox's resource manager serves.
import { sendOverHttps } from "./azure-native/https";
import { AzureNativeProvider } from "./azure-native/provider";
import { serveProvider } from "./provider-server";

serveProvider(new AzureNativeProvider(sendOverHttps, process.env));
