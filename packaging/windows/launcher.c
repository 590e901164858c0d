/* Bayeside.exe: starts the app with no console, and explains when it cannot.

   Not in Python, since it must speak where Python is missing, as inside the zip file. */

#include <windows.h>
#include <shlobj.h>
#include <stdio.h>
#include <wchar.h>

#include "build.h"

#define ROOM 32768

static const wchar_t STARTING[] =
    L"\nBayeside démarre et va s’ouvrir dans votre navigateur.\n"
    L"La première fois, cela peut prendre une minute.\n\n"
    L"Bayeside is starting, and will open in your browser.\n"
    L"The first time, this can take a minute.";
static const wchar_t NOT_UNZIPPED[] =
    L"Il faut d’abord extraire Bayeside. Faites un clic droit sur le fichier zip, choisissez "
    L"«\u00a0Extraire tout\u00a0», puis ouvrez Bayeside dans le nouveau dossier, sans l’en "
    L"sortir.\n\n"
    L"Bayeside must be extracted first. Right-click the zip file, choose “Extract All”, then open "
    L"Bayeside in the new folder, and leave it there.";
static const wchar_t TOO_DEEP[] =
    L"Le chemin de ce dossier est trop long pour Windows. Extrayez de nouveau le fichier zip, "
    L"par exemple sur le Bureau.\n\n"
    L"This folder’s path is too long for Windows. Extract the zip file again, for example on the "
    L"Desktop.";
static const wchar_t AMONG_PROJECTS[] =
    L"Ce dossier est celui de vos projets\u00a0: ne le supprimez pas. Extrayez le fichier zip "
    L"ailleurs, par exemple sur le Bureau.\n\n"
    L"This folder is the one for your projects: do not delete it. Extract the zip file somewhere "
    L"else, for example on the Desktop.";
static const wchar_t FAILED[] =
    L"Bayeside n’a pas pu démarrer, ou s’est arrêté. Vos projets sont conservés. Il lui faut "
    L"Windows 10 ou 11. Extrayez de nouveau le fichier zip\u00a0; si cela ne suffit pas, montrez "
    L"le détail à votre service informatique. Afficher le détail\u00a0?\n\n"
    L"Bayeside could not start, or has stopped. Your projects are kept. It needs Windows 10 or "
    L"11. Extract the zip file again; if that does not help, show the details to your IT "
    L"support. Show the details?";

static wchar_t folder[ROOM], python[ROOM], command[ROOM], projects[ROOM], state[ROOM], logged[ROOM];
static SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};

/* On standard error too, for whoever starts it from a script. */
static int say(const wchar_t *text, UINT buttons) {
    static char bytes[ROOM];
    DWORD size = WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, ROOM, NULL, NULL);
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes, size - 1, &size, NULL);
    return MessageBoxW(NULL, text, L"Bayeside", buttons | MB_ICONWARNING | MB_SETFOREGROUND);
}

static int refuse(const wchar_t *why) {
    say(why, MB_OK);
    return 1;
}

static HANDLE open_log(void) {
    /* This fails while another start is writing to it, whose lines are then kept. */
    DeleteFileW(logged);
    return CreateFileW(logged, FILE_APPEND_DATA | FILE_READ_ATTRIBUTES,
                       FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited, OPEN_ALWAYS, 0, NULL);
}

/* Show a notice until the app prints its address, or ends. */
static void wait_for_address(HANDLE process, HANDLE printed) {
    int width = 480, height = 150;
    HWND notice = CreateWindowW(L"STATIC", STARTING, WS_POPUP | WS_DLGFRAME | SS_CENTER,
                                (GetSystemMetrics(SM_CXSCREEN) - width) / 2,
                                (GetSystemMetrics(SM_CYSCREEN) - height) / 2, width, height, NULL,
                                NULL, NULL, NULL);
    HFONT font = CreateFontW(-16, 0, 0, 0, FW_NORMAL, 0, 0, 0, DEFAULT_CHARSET, 0, 0,
                             CLEARTYPE_QUALITY, FF_SWISS, L"Segoe UI");
    SendMessageW(notice, WM_SETFONT, (WPARAM)font, FALSE);
    ShowWindow(notice, SW_SHOW);
    DWORD bytes = 0;
    while (!bytes && WaitForSingleObject(process, 50) == WAIT_TIMEOUT) {
        for (MSG event; PeekMessageW(&event, NULL, 0, 0, PM_REMOVE);) DispatchMessageW(&event);
        PeekNamedPipe(printed, NULL, 0, NULL, &bytes, NULL);
    }
    /* Or the browser could open behind the other windows. */
    AllowSetForegroundWindow(ASFW_ANY);
    DestroyWindow(notice);
}

/* Run the app to its end. Gives its exit code, or Windows' reason for not starting it. */
static DWORD run(HANDLE log) {
    STARTUPINFOW streams = {.cb = sizeof streams, .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION app;
    HANDLE printed;
    DWORD code;
    /* The address holds the key, so it stays out of the log. */
    CreatePipe(&printed, &streams.hStdOutput, &inherited, 1 << 20);
    streams.hStdInput = CreateFileW(L"NUL", GENERIC_READ, 0, &inherited, OPEN_EXISTING, 0, NULL);
    streams.hStdError = log;
    /* Its console is hidden, and so is that of its workers. It does not run in the program's
       folder, since a browser that it opened would then keep that from being deleted. */
    if (!CreateProcessW(python, command, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, state, &streams,
                        &app))
        return GetLastError();
    wait_for_address(app.hProcess, printed);
    WaitForSingleObject(app.hProcess, INFINITE);
    GetExitCodeProcess(app.hProcess, &code);
    return code;
}

int WINAPI wWinMain(HINSTANCE self, HINSTANCE earlier, wchar_t *arguments, int shown) {
    GetModuleFileNameW(NULL, folder, ROOM);
    *wcsrchr(folder, L'\\') = 0;
    swprintf(python, ROOM, L"%ls\\program\\python.exe", folder);
    swprintf(command, ROOM, L"\"%ls\" -I -X utf8 \"%ls\\program\\start.py\"", python, folder);
    ExpandEnvironmentStringsW(L"%USERPROFILE%\\Bayeside", projects, ROOM);
    ExpandEnvironmentStringsW(L"%LOCALAPPDATA%\\Bayeside", state, ROOM);
    swprintf(logged, ROOM, L"%ls\\log.txt", state);

    if (GetFileAttributesW(python) == INVALID_FILE_ATTRIBUTES) return refuse(NOT_UNZIPPED);
    if (wcslen(folder) + 1 + LONGEST_PATH >= MAX_PATH) return refuse(TOO_DEEP);
    /* Replacing the program would then delete them. */
    if (!lstrcmpiW(folder, projects)) return refuse(AMONG_PROJECTS);

    SHCreateDirectoryExW(NULL, state, NULL);
    HANDLE log = open_log();
    DWORD code = run(log), size;
    if (code == 0) return 0;
    char line[80];
    size = snprintf(line, sizeof line, "Bayeside %s: code %lu (0x%lX)\r\n", VERSION, code, code);
    WriteFile(log, line, size, &size, NULL);
    CloseHandle(log);
    /* The app is ended when Windows shuts down, which is no failure. */
    if (!GetSystemMetrics(SM_SHUTTINGDOWN) && say(FAILED, MB_YESNO) == IDYES)
        ShellExecuteW(NULL, L"open", logged, NULL, state, SW_SHOWNORMAL);
    return 1;
}
